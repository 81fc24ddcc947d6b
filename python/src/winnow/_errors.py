"""The package's own exceptions. Other failures raise the built-in that fits."""


class FilterError(ValueError):
    """A filter's syntax, a parameter, or a column or type in it does not fit."""


class FormatError(ValueError):
    """A file is not Parquet, is corrupt, or is encrypted."""


class SchemaError(ValueError):
    """The files of one source have schemas that conflict."""


class LimitError(ValueError):
    """A file or filter is beyond a limit. The message names the keyword of `open` that raises it."""


class SourceWarning(UserWarning):
    """A query left out a file or a column of its source."""


class FileChangedError(OSError):
    """A file was replaced or rewritten during a scan. Running the query again is safe."""
