"""List the pretrained generators and the recipes."""

import argparse

from keras_kgan.cli import console


def configure(parser: argparse.ArgumentParser) -> None:
    console.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from keras_kgan.training import recipe

    recipes = [
        {"name": name, "description": recipe.load(name).description} for name in recipe.shipped()
    ]
    content = {"presets": [], "recipes": recipes}
    if arguments.json:
        console.print_json(content)
        return
    for title, entries in content.items():
        print(f"{title.capitalize()}:" + ("" if entries else " none"))
        for entry in entries:
            print(f"  {entry['name']:<26} {entry['description'].split('. ')[0].rstrip('.')}")
