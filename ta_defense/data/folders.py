"""Read a folder that has a file or shards for each split, or a folder of texts for each class."""

import re
from collections.abc import Container, Sequence
from pathlib import Path

from ta_defense.data.class_folders import TABLE_SUFFIXES, read_class_folders
from ta_defense.data.columns import cells_called
from ta_defense.data.decoding import suffix_of, uncompressed
from ta_defense.data.examples import ReadOptions, Table
from ta_defense.data.label_column import find_label_columns
from ta_defense.data.split_names import LONE_SPLIT, SPLITS, divided, split_called
from ta_defense.data.tables import FORMAT_NAMES, POLARITIES, SUFFIXES, read_table
from ta_defense.support.errors import InputError
from ta_defense.support.progress import say

# A file with one of these suffixes is read in place of a workbook or other source beside it.
_EXPORTS = (".csv", ".tsv", ".jsonl", ".parquet")
_CODE_AND_NOTES = (".py", ".sh", ".ipynb", ".log", ".md", ".yaml", ".yml", ".lock")
# Hugging Face writes train-00000-of-00002, at times with a prefix before it or a hash after it.
_SHARD = re.compile(r"(.+)-(\d+)-of-(\d+)(?:-[0-9a-f]+)?")

Files = dict[str, list[Path]]
"""The files of each split, in order."""


def folder_tables(folder: Path, reading: ReadOptions) -> dict[str, Table]:
    """Read a folder's splits, in whichever layout it has."""
    files = _files_in(folder)
    found = _by_name(files)
    polarities = [file for file in files if suffix_of(file) in POLARITIES]
    if polarities and not found:
        return {LONE_SPLIT: _read_parts(polarities, reading)}
    tables = {}
    # Beside a train.csv, looser names such as test_2.csv are as likely to be leftovers.
    if "train" not in found:
        tables = _in_split_folders(folder, reading, skipped=found)
        found = _by_name(_files_in(folder / "data")) | found
        found |= _by_any_word(files, skipped={*found, *tables})
    unread = {split: found[split] for split in SPLITS if split in found and split not in tables}
    if tables := tables | _read_splits(unread, reading):
        return {split: tables[split] for split in SPLITS if split in tables}
    if shards := [file for file in files if _SHARD.fullmatch(_stem(file))]:
        return divided(_read_parts(_whole_set(shards), reading), reading)
    table = read_class_folders(folder, reading.get("encoding"))
    if len(set(table["label"])) > 1:
        return {LONE_SPLIT: table}
    raise InputError(
        f"{folder} has no file named train, validation or test ({FORMAT_NAMES}), and no folder of "
        "texts for each class. Rename its files, or give the path of one."
    )


def _files_in(folder: Path) -> list[Path]:
    return [
        file
        for file in sorted(folder.glob("[!.]*"))
        if file.is_file() and suffix_of(file) not in _CODE_AND_NOTES
    ]


def _stem(file: Path) -> str:
    return uncompressed(file).stem


def _split_ending(name: str) -> str | None:
    """Find the split in a name such as `train` or `20news-bydate-train`."""
    return split_called(name) or split_called(re.split(r"[-_]", name)[-1])


def _by_name(files: Sequence[Path]) -> Files:
    """Find each split's file, as `train.csv`, or else its shards."""
    known = [file for file in files if suffix_of(file) in SUFFIXES]
    found = {}
    for split in SPLITS:
        if whole := [file for file in known if split_called(_stem(file)) == split]:
            found[split] = _without_copies(whole, split)
        elif shards := [file for file in files if _split_of_shard(file) == split]:
            found[split] = _whole_set(shards)
    return found


def _split_of_shard(file: Path) -> str | None:
    shard = _SHARD.fullmatch(_stem(file))
    return _split_ending(shard[1]) if shard else None


def _by_any_word(files: Sequence[Path], skipped: Container[str]) -> Files:
    """Find splits in names such as `train`, `cooking.valid`, `sst_dev.txt` and `train_2.csv`."""
    found: Files = {}
    for split in (split for split in SPLITS if split not in skipped):
        if named := [file for file in files if _split_in_name(file) == split]:
            found[split] = _numbered_parts(named) or _without_copies(named, split)
    return found


def _split_in_name(file: Path) -> str | None:
    words = [re.sub(r"[-_]?\d+$", "", word) for word in file.name.split(".")]
    return next(filter(None, map(_split_ending, words)), None)


def _numbered_parts(files: Sequence[Path]) -> list[Path]:
    """Put `train_1` to `train_n` in order. `train_100` and `train_500` are sizes, not parts."""
    matches = [re.fullmatch(r"(.+?)(\d+)", _stem(file)) for file in files]
    parts = {int(part[2]): file for part, file in zip(matches, files, strict=True) if part}
    are_alike = len({part[1] for part in matches if part}) == 1
    if are_alike and sorted(parts) in (list(range(len(files))), list(range(1, len(files) + 1))):
        return [parts[number] for number in sorted(parts)]
    return []


def _without_copies(files: Sequence[Path], split: str) -> list[Path]:
    """Choose a split's file, over a packed copy of it or the workbook that it came from."""
    files = [file for file in files if file == uncompressed(file)] or files
    if all(suffix_of(file) in POLARITIES for file in files):
        return list(files)
    first, *others = [file for file in files if suffix_of(file) in _EXPORTS] or files
    if others:
        raise InputError(f"Both {first} and {others[0]} are the {split} split. Keep one.")
    return [first]


def _whole_set(files: list[Path]) -> list[Path]:
    """Put shards in order, and refuse a set that lacks one or has one twice."""
    shards = [shard for file in files if (shard := _SHARD.fullmatch(_stem(file)))]
    if not shards:
        return files
    total = int(shards[0][3])
    numbers = {int(shard[2]) for shard in shards if int(shard[3]) == total}
    if not len(files) == len(numbers) == total:
        raise InputError(
            f"{files[0]} is one of {total} shards, but the files of its split are "
            f"{', '.join(file.name for file in files[:10])}. Fetch those that are missing, and "
            "remove those of any other set."
        )
    return sorted(files, key=lambda file: (len(file.name), file.name))


def _in_split_folders(
    folder: Path, reading: ReadOptions, skipped: Container[str]
) -> dict[str, Table]:
    """Read folders named for splits. Each holds class folders, or the split's files."""
    tables = {}
    folders = [each for each in sorted(folder.glob("[!.]*")) if each.is_dir()]
    # Among other folders, one of plain texts is a class, such as "train" beside "bus".
    are_all_splits = all(_split_ending(each.name) for each in folders)
    for split in (split for split in SPLITS if split not in skipped):
        named = [each for each in folders if _split_ending(each.name) == split]
        named = [each for each in named if split_called(each.name)] or named
        if len(named) > 1:
            raise InputError(f"Both {named[0]} and {named[1]} are the {split} split. Keep one.")
        for each in named:
            table = read_class_folders(each, reading.get("encoding"))
            files = _files_in(each)
            known = [file for file in files if suffix_of(file) in TABLE_SUFFIXES]
            if table["label"]:
                tables[split] = table
            elif known or (files and are_all_splits):
                tables[split] = _read_parts(_whole_set(known or files), reading)
    return tables


def _read_splits(found: Files, reading: ReadOptions) -> dict[str, Table]:
    exported = any(suffix_of(files[0]) in _EXPORTS for files in found.values())
    tables = {}
    for split, files in found.items():
        may_be_notes = exported and suffix_of(files[0]) not in _EXPORTS
        table = _read_if_data(files, reading) if may_be_notes else _read_parts(files, reading)
        if table:
            tables[split] = table
            reading = _options_like(table, reading)
    return tables


def _options_like(table: Table, reading: ReadOptions) -> ReadOptions:
    """Return the options that read other files as this table was read.

    A short file cannot show by itself that it has no header.
    """
    return {**reading, "no_header": True} if list(table) == ["1", "2"] else reading


def _read_parts(files: Sequence[Path], reading: ReadOptions) -> Table:
    """Read files as one table, with the first one's columns."""
    table = read_table(files[0], reading)
    for file in files[1:]:
        part = read_table(file, _options_like(table, reading))
        others = {name: part.get(name) or cells_called(part, name) for name in table}
        if None in others.values() and part.keys() - table.keys():
            raise InputError(f"{file} has other columns than {files[0]}. Name them alike.")
        for name, cells in table.items():
            cells += others[name] or [None] * max(map(len, part.values()))
    return table


def _read_if_data(files: Sequence[Path], reading: ReadOptions) -> Table:
    """Read a split unless it is no table: beside train.csv, a test.txt may as well be notes."""
    try:
        table = _read_parts(files, reading)
        find_label_columns(table, reading)
    except InputError as error:
        say(f"Passing over {files[0]}. {error}")
        return {}
    return table
