"""Puts a business's attributes and hours together again, from a column for each of their parts."""

import re
from collections import defaultdict
from collections.abc import Mapping

from yelp_pipeline.core import sql

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# The attributes that were renamed in 2017. The others only lost their spaces.
RENAMED_ATTRIBUTES = {
    "Accepts Credit Cards": "BusinessAcceptsCreditCards",
    "Attire": "RestaurantsAttire",
    "BYOB/Corkage": "BYOBCorkage",
    "Delivery": "RestaurantsDelivery",
    "Drive-Thru": "DriveThru",
    "Good For": "GoodForMeal",
    "Good For Groups": "RestaurantsGoodForGroups",
    "Good for Kids": "GoodForKids",
    "Hair Types Specialized In": "HairSpecializesIn",
    "Order at Counter": "RestaurantsCounterService",
    "Parking": "BusinessParking",
    "Price Range": "RestaurantsPriceRange2",
    "Take-out": "RestaurantsTakeOut",
    "Takes Reservations": "RestaurantsReservations",
    "Waiter Service": "RestaurantsTableService",
    "Wi-Fi": "WiFi",
}
# These attributes hold a flag for each of several choices.
GROUPS = """Ambience BestNights BusinessParking DietaryRestrictions GoodForMeal HairSpecializesIn
    Music PaymentTypes""".split()  # noqa: SIM905
OTHER_ATTRIBUTES = """AcceptsInsurance AgesAllowed Alcohol BikeParking BusinessAcceptsBitcoin BYOB
    ByAppointmentOnly Caters CoatCheck Corkage DogsAllowed GoodForDancing HappyHour HasTV NoiseLevel
    Open24Hours OutdoorSeating Smoking WheelchairAccessible""".split()  # noqa: SIM905


def squashed(name: str) -> str:
    """What is left of a name after R has replaced its punctuation, or a database its case."""
    return re.sub(r"[\W_]", "", name.lower())


ATTRIBUTES = {squashed(old): new for old, new in RENAMED_ATTRIBUTES.items()} | {
    squashed(name): name for name in (*RENAMED_ATTRIBUTES.values(), *GROUPS, *OTHER_ATTRIBUTES)
}


def part_of(field: str) -> tuple[str, str] | None:
    """The column that a field such as `hours.Monday` is a part of, and the rest of its name."""
    if field.title() in DAYS:
        return "hours", field
    found = re.fullmatch(r"(?i)(attributes|hours)[._](.+)", field)
    return (found[1].lower(), found[2]) if found else None


def attribute_path(part: str) -> tuple[str, str | None]:
    """The attribute, and the choice if it is a group, as in `Ambience.casual`."""
    # Readers number the second spelling of a name that differs only in case.
    part = re.sub(r"[._]\d$", "", part)
    if known := ATTRIBUTES.get(squashed(part)):
        return known, None
    for separator in re.finditer(r"[._]", part):
        if (group := ATTRIBUTES.get(squashed(part[: separator.start()]))) in GROUPS:
            return group, part[separator.end() :]
    return part, None


def attributes(parts: Mapping[str, str]) -> str:
    """An expression for a JSON object, from the expression for each part."""
    values: dict[str, list[str]] = defaultdict(list)
    choices: dict[str, list[str]] = defaultdict(list)
    for part, value in parts.items():
        name, choice = attribute_path(part)
        if choice:
            choices[name].append(f"{sql.literal(choice)}, as_flag({value})")
        else:
            values[name].append(f"to_json(trim({value}))")
    for name, flags in choices.items():
        values[name].append(f"json_object({', '.join(flags)})")
    members = (f"{sql.literal(name)}, coalesce({', '.join(values[name])})" for name in values)
    # A merge patch drops the members that are null.
    return f"json_merge_patch('{{}}', json_object({', '.join(members)}))::VARCHAR"


def hours(parts: Mapping[str, str]) -> str:
    """An expression for a text such as `Monday 8:0-17:0, Tuesday 9:0-17:0`."""
    value = defaultdict(lambda: "NULL", {squashed(part): each for part, each in parts.items()})
    spans = []
    for day in DAYS:
        whole, opens, closes = (value[day.lower() + end] for end in ("", "open", "close"))
        spans.append(f"'{day} ' || coalesce({whole}, {opens} || '-' || {closes})")
    return f"concat_ws(', ', {', '.join(spans)})"


ASSEMBLE = {"attributes": attributes, "hours": hours}
