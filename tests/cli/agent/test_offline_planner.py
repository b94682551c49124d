"""On three unrelated datasets, the offline planner agrees with plain Python or declines."""

from collections import defaultdict
from statistics import mean, median

import pytest

from tests.support.offline import FILES, FLIGHTS, READINGS, VISITS, WARDS, ask, figures


@pytest.fixture(scope="module")
def projects(make_shared_project):
    made = {name: make_shared_project() for name in FILES}
    for name, files in FILES.items():
        for file, content in files.items():
            made[name].load(file, content)
    return made


def where(rows, **wanted):
    return [row for row in rows if all(row[name] == value for name, value in wanted.items())]


def values(rows, name):
    return [row[name] for row in rows if row[name] is not None]


def by(rows, key, function=len, name=None):
    """(group, figure) pairs, the highest first."""
    groups = defaultdict(list)
    for row in rows:
        groups[key(row) if callable(key) else row[key]].append(row)
    pairs = [(group, function(values(these, name) if name else these)) for group, these in groups.items()]
    return sorted(pairs, key=lambda pair: (-pair[1], str(pair[0])))


JOINED = [visit | ward for visit in VISITS for ward in WARDS if visit["WardId"] == ward["WardId"]]
STATIONS = [row | {"Station": row["Station"].lower()} for row in READINGS]
ANSWERS = {
    "clinic": {
        "How many visits are there?": len(VISITS),
        "number of child visits": len(where(VISITS, Group="child")),
        "how many visits in St Anne's": len(where(JOINED, WardName="St Anne's")),
        "how many senior visits in the old building?": len(where(JOINED, Group="senior", Building="Old")),
        "how many visits where insured is no": len(where(VISITS, Insured=False)),
        "how many visits with ward id 3": len(where(VISITS, WardId=3)),
        "how many beds are there": sum(values(WARDS, "Beds")),
        "how many different groups": 3,
        "what's the median WaitMinutes": median(values(VISITS, "WaitMinutes")),
        "maximum wait_minutes for adults": max(values(where(VISITS, Group="adult"), "WaitMinutes")),
        "average wait minutes in visits.csv": mean(values(VISITS, "WaitMinutes")),
        "average wait minutes by building": by(JOINED, "Building", mean, "WaitMinutes"),
        "how many visits by group": by(VISITS, lambda row: row["Group"] or "(no value)"),
        "how many visits by insured": sorted(by(VISITS, lambda row: "yes" if row["Insured"] else "no")),
        "number of visits per month": sorted(by(VISITS, lambda row: f"{row['ArrivalDate']:%Y-%m}")),
        "which ward has the most visits?": by(JOINED, "WardName")[:1],
        "which ward has the fewest visits?": [("Day Unit", 0)],
        "which ward in the Old building has the fewest child visits": by(
            where(JOINED, Building="Old", Group="child"), "WardName"
        )[-1:],
        "which ward has the lowest average wait minutes": by(JOINED, "WardName", mean, "WaitMinutes")[-1:],
        "which ward has the most beds": [("Birch", 30)],
        "top two visits by wait minutes": by(VISITS, lambda row: str(row["VisitId"]), sum, "WaitMinutes")[:2],
    },
    "weather": {
        "lowest air temperature": min(values(READINGS, "Air temperature")),
        "total rain in Zürich": sum(values(where(STATIONS, Station="zürich"), "Rain (mm)")),
        "average Rain (mm) at BASEL": mean(values(where(STATIONS, Station="basel"), "Rain (mm)")),
        "average air temperature where sky is hail": READINGS[77]["Air temperature"],
        'how many readings with sky "type 1"': len(where(READINGS, Sky="type 1")),
        "how many stations are there": 3,
        "average air temperature for each station": by(STATIONS, "Station", mean, "Air temperature"),
        "total rain by year": sorted(by(READINGS, lambda row: str(row["Read on"].year), sum, "Rain (mm)")),
        "which month has the highest total rain?": by(
            READINGS, lambda row: f"{row['Read on']:%Y-%m}", sum, "Rain (mm)"
        )[:1],
        "bottom 2 stations by median rain": by(STATIONS, "Station", median, "Rain (mm)")[:0:-1],
        "most common station": by(STATIONS, "Station")[:1],
    },
    "airline": {
        "total ticket revenue": sum(values(FLIGHTS, "ticket_revenue")),
        "how many diverted flights": len(where(FLIGHTS, status="diverted")),
        "how many open flights": len(where(FLIGHTS, status="open")),
        "how many flights with origin LIS and destination OSL": len(where(FLIGHTS, origin="LIS", destination="OSL")),
        "total passengers for Skua & Co.": sum(values(where(FLIGHTS, carrier="Skua & Co."), "passengers")),
        "how many flights by status": by(FLIGHTS, "status"),
        "total passengers by flight status": by(FLIGHTS, "status", sum, "passengers"),
        "which carrier has the most passengers": by(FLIGHTS, "carrier", sum, "passengers")[:1],
        "top 2 destinations by total ticket revenue": by(FLIGHTS, "destination", sum, "ticket_revenue")[:2],
        "how many flights does each carrier have?": by(FLIGHTS, "carrier"),
        "how many airports in Norway": 2,
    },
}
DECLINED = {
    "clinic": {
        "how many visits are not child": '"not"',
        "how many non-child visits": '"non"',
        "how many visits without a group": '"without"',
        "how many visits with wait minutes over 60": '"over"',
        "how many visits with wait minutes > 60": '">"',
        "how many visits with wait minutes >= 60": '">"',
        "how many visits in 2024": '"2024"',
        "how many visits last year": '"last"',
        "how many visits between November and January": '"between"',
        "what percentage of visits are child": '"percentage"',
        "% of visits by group": '"%"',
        "how many visits in Oak": '"oak"',
        "average wait": "Did you mean WaitMinutes?",
        "how many child or adult visits": '"or"',
        "how many child adult visits": "one value of a column",
        "how many visits by group and building": "one figure",
        "average and maximum wait minutes": "one figure",
        "top 2 wards by number of visits in each building": "one figure",
        "average number of visits by ward": "one figure",
        "how many visits? how many wards?": "one figure",
        "average wait minutes per month": '"per"',
        "total beds by group": "count rows twice",
        "average beds of visits": "column of wards",
        "total visit id": "does not hold amounts",
        "latest wait minutes": "does not hold dates",
        "how many insured": "where Insured is yes",
        "which ward earns most?": "No column is plainly money",
        "how many rows by building in visits": "column of wards",
        "how many rows": "more than one way",
        "top 0 wards by number of visits": "from 1 to 50",
        "visits " * 30: "at most 24 words",
    },
    "weather": {
        "which station has the highest air temperature": "total, average, median",
        "air temperature by month": "total, average, median",
        "average station": "does not hold amounts",
        "how many readings with rain -5": '"-5"',
        "average air temperature and rain": "one figure",
        "second highest air temperature": '"second"',
        "total rain'; DROP TABLE readings; --": '"drop"',
    },
    "airline": {
        "how many flights in LIS": "where origin is LIS",
        "how many flights from OPO": "may not mean that destination is OPO",
        "how many flights from Norway": "may not mean that destination is Norway",
        "how many flights by country": "joined on destination",
        "total passengers by status": "more than one way",
        "how many flights by month": "more than one format",
        "latest booked": "more than one format",
        "total revenue": "Did you mean ticket_revenue?",
    },
}


def cases(questions):
    return [(name, question, wanted) for name, these in questions.items() for question, wanted in these.items()]


@pytest.mark.parametrize(("name", "question", "expected"), cases(ANSWERS))
def test_the_answer_is_what_python_gives(projects, name, question, expected):
    found = figures(ask(projects[name], question))
    if isinstance(expected, list):
        assert [label.lower() for label, _ in found] == [label.lower() for label, _ in expected]
        found, expected = ([number for _, number in pairs] for pairs in (found, expected))
    assert found == pytest.approx(expected, abs=0.0051)


@pytest.mark.parametrize(("name", "question", "reason"), cases(DECLINED))
def test_it_declines_and_says_why(projects, name, question, reason):
    summary = ask(projects[name], question)
    assert not summary.is_answer, summary.text
    assert reason in summary.text
    assert summary.suggestions


@pytest.mark.parametrize("name", FILES)
def test_every_suggestion_gets_an_answer(projects, name):
    topics = [
        word for content in FILES[name].values() for word in content.partition("\r")[0].replace(";", ",").split(",")
    ]
    suggestions = {question for topic in topics for question in ask(projects[name], f"why {topic}").suggestions}
    assert len(suggestions) > 5
    assert [question for question in suggestions if not ask(projects[name], question).is_answer] == []


@pytest.mark.parametrize("name", FILES)
def test_no_word_is_passed_over(projects, name):
    for number, question in enumerate(list(ANSWERS[name])[::3]):
        words = question.split()
        words.insert(number % (len(words) + 1), "except")
        summary = ask(projects[name], " ".join(words))
        assert not summary.is_answer, words
        assert '"except"' in summary.text


@pytest.mark.parametrize(
    ("name", "question", "words"),
    [
        ("clinic", "total wait minutes for child by building", "in visits where Group is child, by wards.Building:"),
        ("clinic", "which group has the most visits", "Rows with no Group are left out"),
        ("clinic", "which ward has the highest beds", "The Beds in wards by WardName, highest first: Birch"),
        ("clinic", "latest arrival date", f"Latest ArrivalDate in visits: {max(values(VISITS, 'ArrivalDate'))}."),
        ("clinic", "average wait minutes in Day Unit", ": no value."),
        ("clinic", "top 9 wards by number of visits", "There are only 4 to rank."),
        ("weather", "how many readings by station", "Station that differ only in case or spacing are taken as one"),
        ("weather", "total rain", "Rows with no Rain (mm) are left out (23 in all of readings)."),
        ("weather", "which month has the fewest readings", "A month with nothing to count"),
        ("weather", "how many readings by read on", "Only the first 50 are shown"),
    ],
)
def test_the_answer_says_how_it_was_read_and_what_it_leaves_out(projects, name, question, words):
    summary = ask(projects[name], question)
    assert summary.is_answer
    assert words in summary.text
