"""Three unrelated datasets, as Python values and as files, and a loop that puts questions to the offline planner."""

import csv
import io
import re
from datetime import date, timedelta
from random import Random

from tabulite_mcp import TabuliteError
from tabulite_mcp.cli.agent.offline import OfflinePlanner
from tabulite_mcp.cli.agent.planner import Outcome, Run


def converse(project, question):
    """The summary, and the calls that led to it."""
    run = Run(question, [])
    while step := OfflinePlanner().next_step(run):
        try:
            document = project.api.call(step.tool, step.arguments)
        except TabuliteError as error:
            document = error.document()
        run.outcomes.append(Outcome(step, document))
    return OfflinePlanner().summarise(run), [outcome.step for outcome in run.outcomes]


def ask(project, question):
    return converse(project, question)[0]


def figures(summary):
    """What the answer's own text says: a number, or the (label, number) pairs in their order."""
    assert summary.is_answer, summary.text
    head, *lines = summary.text.splitlines()
    pairs = [re.fullmatch(r"  (.*?)  +(\S+)", line).groups() for line in lines if line.startswith("  ")]
    pairs = pairs or re.findall(r"first: (.*?), with (\S+)\.(?: Next|$)", head)
    if not pairs:
        return float(head.rpartition(": ")[2].removesuffix(".").replace(",", ""))
    return [(label, float(number.replace(",", ""))) for label, number in pairs]


def as_csv(rows, delimiter=",", **writers):
    """`writers` spell the values of some columns, which are named in lower case with `_` for a space."""
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=delimiter)
    writer.writerow(rows[0])
    for row in rows:
        spell = {name: writers.get(name.lower().replace(" ", "_"), str) for name in row}
        writer.writerow("" if value is None else spell[name](value) for name, value in row.items())
    return stream.getvalue()


_random = Random(7)

# A clinic: CamelCase headers, a join, an SQL keyword for a name, and a ward with no visits.
WARDS = [
    {"WardId": number, "WardName": name, "Building": building, "Beds": beds}
    for number, (name, building, beds) in enumerate(
        [("St Anne's", "Old", 12), ("Birch", "Old", 30), ("Cedar", "New", 18), ("Day Unit", "New", 7)], 1
    )
]
VISITS = [
    {
        "VisitId": 500 + number,
        "WardId": _random.choice([1, 1, 1, 2, 2, 3]),
        "Group": _random.choice(["adult", "adult", "child", "senior", None]),
        "ArrivalDate": date(2024, 11, 1) + timedelta(_random.randrange(120)),
        "WaitMinutes": _random.randrange(5, 400),
        "Insured": _random.random() < 0.7,
    }
    for number in range(300)
]

# Weather: one German-style file with spaced headers, decimal commas, dotted dates and careless capitals.
READINGS = [
    {
        "Station": _random.choice(["Zürich", "ZÜRICH", "Basel", "basel", "Basel", "Chur"]),
        "Read on": date(2023, 12, 1) + timedelta(number),
        "Air temperature": _random.randrange(-1500, 3300) / 100,
        "Rain (mm)": None if number % 9 == 0 else _random.randrange(4000) / 100,
        "Sky": "hail" if number == 77 else f"type {_random.randrange(30)}",
    }
    for number in range(200)
]

# An airline: two links to one table, one name in two tables, and values in two columns.
AIRPORTS = [
    {"code": code, "country": country, "status": "open"}
    for code, country in [("OSL", "Norway"), ("BGO", "Norway"), ("LIS", "Portugal"), ("OPO", "Portugal")]
]
FLIGHTS = [
    {
        "flight_id": f"F{number}",
        "origin": _random.choice(["OSL", "BGO", "LIS"]),
        "destination": _random.choice(["OSL", "BGO", "LIS", "OPO"]),
        "carrier": _random.choice(["Tern Air", "Tern Air", "Skua & Co.", "Auk"]),
        "status": _random.choice(["landed", "landed", "landed", "diverted", "open"]),
        "passengers": _random.randrange(40, 190),
        "ticket_revenue": _random.randrange(100_000, 3_000_000) / 100,
        "booked": date(2025, _random.randrange(1, 13), _random.randrange(1, 13)),
    }
    for number in range(250)
]


def _comma(number):
    return f"{number:.2f}".replace(".", ",")


FILES = {
    "clinic": {"wards.csv": as_csv(WARDS), "visits.csv": as_csv(VISITS, insured=lambda it: "Y" if it else "N")},
    "weather": {
        "readings.csv": as_csv(
            READINGS, ";", read_on=lambda it: f"{it:%d.%m.%Y}", air_temperature=_comma, **{"rain_(mm)": _comma}
        )
    },
    "airline": {
        "airports.csv": as_csv(AIRPORTS),
        "flights.csv": as_csv(FLIGHTS, ticket_revenue="${:,.2f}".format, booked=lambda it: f"{it:%d/%m/%Y}"),
    },
}
