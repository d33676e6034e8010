"""`python -m keras_kgan` is `kgan`."""

from keras_kgan.cli.main import main

if __name__ == "__main__":
    main()
