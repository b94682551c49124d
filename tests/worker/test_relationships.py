"""The relationships in list_tables, between tables from one file."""

import sqlite3
from contextlib import closing

import duckdb

from tests.support.formats import xlsx


def links(project):
    found = project.api.list_tables()["relationships"]
    return {(item["from"], item["to"]): (item["cardinality"], item["matched"], "declared" in item) for item in found}


def test_a_database_gives_its_foreign_keys(project):
    with closing(sqlite3.connect(project.source / "db.sqlite")) as db:
        db.executescript(
            """
            CREATE TABLE Staff (Nr INTEGER PRIMARY KEY, Boss REFERENCES staff, name);
            CREATE TABLE shelves (room, place, name, PRIMARY KEY (room, place));
            CREATE TABLE boxes (r, p, packer REFERENCES STAFF (nr), maker REFERENCES absent (id), staff_nr,
                FOREIGN KEY (r, p) REFERENCES shelves);
            INSERT INTO Staff VALUES (1, NULL, 'Ash'), (2, 1, 'Elm'), (3, 1, 'Oak'), (4, 2, 'Yew');
            INSERT INTO shelves VALUES (1, 1, 'Ash'), (1, 2, 'Elm'), (2, 1, 'Oak');
            INSERT INTO boxes VALUES (1, 1, 1, 1, 1), (1, 1, 1, 1, 1), (2, 2, 2, 1, 3), (1, NULL, 2, 1, 3);
            """
        )
    project.api.import_source("db.sqlite", table="staff", sheet="Staff")
    own = {("staff.Boss", "staff.Nr"): ("many-to-one", 0.75, True)}
    assert links(project) == own
    for name in ("shelves", "boxes"):
        project.api.import_source("db.sqlite", table=name, sheet=name)
    assert links(project) == own | {
        ("boxes.packer", "staff.Nr"): ("many-to-one", 1.0, True),
        ("boxes.r, boxes.p", "shelves.room, shelves.place"): ("many-to-one", 0.5, True),
        ("boxes.staff_nr", "staff.Nr"): ("many-to-one", 1.0, False),
    }
    assert project.api.import_source("db.sqlite", sheet="BOXES")["status"] == "reused"


def test_a_foreign_key_stays_in_its_schema(project):
    with duckdb.connect(project.source / "db.duckdb") as db:
        db.execute(
            "CREATE SCHEMA s; CREATE TABLE a (n INT PRIMARY KEY); CREATE TABLE s.a (n INT PRIMARY KEY);"
            "CREATE TABLE s.b (m INT REFERENCES s.a (n)); INSERT INTO s.a VALUES (1); INSERT INTO s.b VALUES (1), (1)"
        )
    for sheet in ("s.a", "a", "s.b"):
        project.api.import_source("db.duckdb", sheet=sheet)
    assert links(project) == {("db_s_b.m", "db_s_a.n"): ("many-to-one", 1.0, True)}


def test_sheets_are_joined_by_keys_and_not_by_amounts(project):
    amounts = [[20_011 + 37 * n, 15_000 + 500 * n, f"${n}.25" if n else "tbd"] for n in range(10)]
    header = ["id", "cost_center", "salary", "Jan", "fee"]
    teams = [header, *([n + 1, 40_101 + n, *amounts[n]] for n in range(10))]
    people = [[*header, "team_id"], *([n + 1, 40_101 + n % 4, *amounts[n], n % 3 + 1] for n in range(10))]
    (project.source / "hr.xlsx").write_bytes(xlsx(teams=teams, people=people))
    for sheet in ("teams", "people"):
        project.api.import_source("hr.xlsx", sheet=sheet)
    assert set(links(project)) == {
        ("hr_people.team_id", "hr_teams.id"),
        ("hr_people.cost_center", "hr_teams.cost_center"),
    }
