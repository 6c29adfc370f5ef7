"""The built-in stages. afhttp finds them through the `afhttp.stages` entry points, as it finds anyone else's."""
