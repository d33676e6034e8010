"""The generator that draws a row column by column, with given cells and rules."""
