"""The groups of scripts/benchmark. Each module has a `measure`, which takes a Session and yields Figures."""
