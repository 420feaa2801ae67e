"""Formats that are not read. Each is refused by its name, lest it be read as something else."""

import re

from ..base.errors import InputError

_AS_TABLE = "save it as CSV"
_AS_ARRAYS = "save its arrays as .npz"
_UNPACK = "unpack it, or use gzip"
_SAMPLES = "load its values in Python, and save them with their labels as .npz"
_BINARY = [
    (rb"\xd0\xcf\x11\xe0", "an .xls or encrypted workbook", "save it as .xlsx or CSV"),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _AS_ARRAYS),
    (rb"\x89HDF", "an HDF5 file", _AS_ARRAYS),
    (rb"CDF[\x01\x02\x05]", "a NetCDF file", _AS_ARRAYS),
    (rb"TDSm.[\x00-\x08]", "a TDMS file", _AS_ARRAYS),
    (rb"0 {7}.{160}\d\d\.\d\d\.\d\d", "an EDF recording", _SAMPLES),
    (rb".{3}\0{5}\{\"", "a safetensors file", _AS_ARRAYS),
    (rb"\x80[\x02-\x05]|\([dl]p\d\n|cnumpy\.", "a pickle, which could run code", _AS_ARRAYS),
    (rb"ARROW1\0|FEA1[\0-\x08]|\xff{4}", "a Feather or Arrow file", "save it as Parquet"),
    (rb"Obj\x01", "an Avro file", "save it as Parquet"),
    (rb"ORC[\x00-\x08\x11]|ORC\n[\x00-\x08]", "an ORC file", "save it as Parquet"),
    (rb"SQLite format 3\0", "an SQLite database", "export its table as CSV"),
    (rb"RD[XA][23]\n|X\n\0\0\0", "an R data file", _AS_TABLE),
    (rb"\$FL[23]@", "an SPSS file", _AS_TABLE),
    (rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\0", "a Stata file", _AS_TABLE),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*", "a SAS file", _AS_TABLE),
    (rb"%PDF-", "a PDF document", "save its table as CSV"),
    (rb"BZh[1-9]1AY&SY", "compressed with bzip2", _UNPACK),
    (rb"\xfd7zXZ", "compressed with xz", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", _UNPACK),
    (rb"\x04\x22\x4d\x18", "compressed with LZ4", _UNPACK),
    (rb"\x1f\x9d", "compressed with compress", _UNPACK),
    (rb"\x1f\x8b", "gzipped twice", "unpack it once"),
    (rb"7z\xbc\xaf", "a 7z archive", "unpack it first"),
    (rb"Rar!\x1a", "a RAR archive", "unpack it first"),
    (rb".{257}ustar[\0 ]", "a tar archive", "unpack it first"),
    (rb"\x89PNG", "a PNG image", _SAMPLES),
    (rb"\xff\xd8\xff", "a JPEG image", _SAMPLES),
    (rb"GIF8[79]a", "a GIF image", _SAMPLES),
    (rb"II\*\0|MM\0\*", "a TIFF image", _SAMPLES),
    (rb"BM.{4}\0{4}", "a BMP image", _SAMPLES),
    (rb"RIFF.{4}WEBP", "a WebP image", _SAMPLES),
    (rb"P[1-6]\s+(#[^\n]*\s+)*\d+ \d+\r?\n(255\r?\n|[01 ]+\r?\n)", "a Netpbm image", _SAMPLES),
    (rb"RIFX.{4}WAVE|FORM.{4}AIF", "big-endian audio", "save it as a plain WAV file"),
    (rb"fLaC[\0\x80]|OggS\0|ID3[\x02-\x04]", "compressed audio", "save it as WAV"),
    (rb"\0.{3}ftyp|RIFF.{4}AVI ", "a video", _SAMPLES),
]
_NAME = r'"[^"\n]*"\s*:'
_TEXT = [
    (rf"(\[\s*)?\{{\s*{_NAME}|\[\s*\[\s*[-\d\"\[]", "JSON", _AS_TABLE),
    (r'\[\s*(-?\d[^\s,\]]*|"[^"\n]*")\s*,', "JSON", _AS_TABLE),
    (r"(?i:<!doctype html|<html|<table)", "an HTML page", "save its table as CSV"),
    (r"<\?xml", "XML", _AS_TABLE),
    (r"\{\\rtf", "an RTF document", "save it as plain text"),
    (r"%%MatrixMarket", "a Matrix Market file", _AS_ARRAYS),
    (r"version https://git-lfs", "a Git LFS pointer, not the data", "run git lfs pull"),
]
_ANY_BINARY = re.compile(b"|".join(pattern for pattern, _, _ in _BINARY), re.DOTALL)
_ZIPPED = [
    ("model.json", "a model, not data", "give the data's file"),
    ("xl/workbook.bin", "an .xlsb workbook", "save it as .xlsx or CSV"),
    ("word/document.xml", "a Word document", "save its table as CSV"),
    ("content.xml", "an OpenDocument (.ods) file", "save it as .xlsx or CSV"),
    ("Index/Document.iwa", "a Numbers file", "export it as .xlsx or CSV"),
    ("/data.pkl", "a PyTorch file, which could run code", _AS_ARRAYS),
    ("indptr.npy", "a SciPy sparse matrix", "save it as LIBSVM, or dense as .npz"),
]


def _refusal(what: str, advice: str) -> InputError:
    return InputError(f"it is {what}; {advice}")


def check_start(start: bytes) -> None:
    for pattern, what, advice in _BINARY if _ANY_BINARY.match(start) else ():
        if re.match(pattern, start, re.DOTALL):
            raise _refusal(what, advice)


def check_lines(lines: list[str]) -> None:
    start = "".join(line[:200].rstrip() + "\n" for line in lines).lstrip()
    for pattern, what, advice in _TEXT:
        if re.match(pattern, start):
            raise _refusal(what, advice)


def check_members(members: list[str]) -> None:
    for ending, what, advice in _ZIPPED:
        if ending in members or (ending[0] == "/" and any(m.endswith(ending) for m in members)):
            raise _refusal(what, advice)
