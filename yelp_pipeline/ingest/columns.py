"""Gives a file's columns our names, whatever its format."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from yelp_pipeline.core import sql
from yelp_pipeline.ingest import flattened
from yelp_pipeline.ingest.errors import Refused
from yelp_pipeline.ingest.readers import HEAD_ROWS, Reader, quoted
from yelp_pipeline.ingest.sources import DataFile, partitions_of

FIX_NAMES = (
    'Map its own names to ours in the setting ingest.columns, such as {"rating": "stars"}, '
    'or to "" to ignore a column.'
)
OTHER_STARS = r"business|restaurant|biz|av(era)?g|mean|pred|count|num"


def standard_name(field: str) -> str:
    """`Business ID` and `businessId` are `business_id`, and `votes.useful` is `useful`."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[ .-]", "_", field.strip()).lower()
    return re.sub(r"^compliments_", "compliment_", name.removeprefix("votes_"))


class FileColumns:
    def __init__(self, file: DataFile, reader: Reader, renames: Mapping[str, str]) -> None:
        self.file_name, self.reader = file.name, reader
        self.fields: dict[str, list[str]] = defaultdict(list)
        """For each of our names, the file's lower-case fields that give it."""
        self.parts: dict[str, dict[str, str]] = defaultdict(dict)
        self.quoted: set[str] = set()
        renames = {theirs.strip().lower(): ours for theirs, ours in renames.items()}
        for field in reader.fields:
            self.add(renames.get(field.lower(), field), field.lower())
        self.renamed = renames.keys() & {field.lower() for field in reader.fields}
        self.chosen: set[str] = set()
        """The names whose field is beyond doubt."""
        for theirs in sorted(self.renamed):
            if (name := standard_name(renames[theirs])) in self.fields:
                self.fields[name] = [theirs]
                self.chosen.add(name)
        self.constants = {
            name: value
            for key, value in partitions_of(file.name).items()
            if (name := standard_name(renames.get(key.lower(), key))) not in self.fields
        }

    def add(self, name: str, field: str) -> None:
        if found := flattened.part_of(name):
            self.parts[found[0]][found[1]] = field
        elif name and field not in self.fields[standard_name(name)]:
            self.fields[standard_name(name)].append(field)

    @property
    def names(self) -> set[str]:
        return {*self.fields, *self.parts, *self.constants}

    def others(self, known: Collection[str]) -> list[str]:
        """The fields that give none of these names, unless the setting ignores them."""
        unused = (self.sources(name) for name in {*self.fields, *self.parts} if name not in known)
        return sorted(field for fields in unused for field in fields)

    def prefer(self, owner: str, wanted: Collection[str]) -> None:
        """In a join, `review_stars` or `stars_review` is the review's, and `stars` another's."""
        for name in set(wanted) - self.chosen:
            for qualified in {f"{owner}_{name}", f"{name}_{owner}"} & self.fields.keys():
                self.fields[name] = self.fields.pop(qualified)
                self.chosen.add(name)

    def refuse_ambiguous(self, wanted: Collection[str], required: Collection[str]) -> None:
        """Refuse the file if two of its columns may each be the one that is wanted."""
        for name in wanted:
            fields = list(self.fields.get(name, []))
            fields += [field for field in fields if field in self.reader.repeated]
            # The copies of an id are the keys of a join, and so are equal.
            is_needed = (fields or name in required) and not name.endswith("_id")
            if is_needed and name not in self.chosen:
                fields += [self.fields[other][0] for other in self.rivals(name, name in required)]
            if len(fields) > 1:
                raise Refused(
                    f"{self.file_name} has more than one column for {name}, as after a join: "
                    f"{', '.join(fields)}.",
                    f"Keep one, or give them different names. {FIX_NAMES}",
                )

    def rivals(self, name: str, is_required: bool) -> list[str]:
        """The names that a join gives to repeated columns, and other words for a review's stars."""
        pattern = rf"{name}[_:](\d|x|y|left|right)"
        if name == "stars" and is_required:
            pattern = rf"(?!.*({OTHER_STARS})).*(stars?|rating)([_:].*)?"
        return [other for other in self.fields if other != name and re.fullmatch(pattern, other)]

    def find_quoted(self, labels: Sequence[str]) -> None:
        """Kaggle's release puts a second pair of quotes round every name and address."""
        if present := [name for name in labels if name in self.fields]:
            head = f"FROM ({self.rows(present)}) LIMIT {HEAD_ROWS}"
            values = f"SELECT unnest([{', '.join(present)}]) AS value FROM ({head})"
            query = f"""SELECT bool_and(value LIKE '"%"') FROM ({values})"""
            if self.reader.connection.execute(query).fetchall()[0][0]:
                self.quoted = set(present)

    def sources(self, name: str) -> list[str]:
        """The fields that the name is read from. In JSON, one may first appear late in the file."""
        own = f"no {name}" if name in self.renamed else name
        return [*self.fields.get(name, [own]), *self.parts.get(name, {}).values()]

    def value(self, name: str) -> str:
        if name in self.constants:
            constant = self.constants[name]
            return f"{'NULL' if constant is None else sql.literal(constant)}::VARCHAR"
        whole = quoted(self.sources(name)[0])
        if name in self.parts:
            parts = {part: quoted(field) for part, field in self.parts[name].items()}
            return f"if(is_blank({whole}), {flattened.ASSEMBLE[name](parts)}, {whole})"
        return f"""regexp_replace({whole}, '^"(.*)"$', '\\1')""" if name in self.quoted else whole

    def rows(self, wanted: Sequence[str]) -> str:
        """A query for these columns as text, in file order, with NULL for those that it lacks."""
        fields = dict.fromkeys(field for name in wanted for field in self.sources(name))
        values = (f"{self.value(name)} AS {quoted(name)}" for name in wanted)
        return f"SELECT {', '.join(values)} FROM ({self.reader.rows(list(fields))})"
