"""The built-in kinds of generator. Each has an entry in ``nmtsmt.system.generator``."""
