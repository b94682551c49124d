"""Filters that no value can meet, and groups that are not the things meant."""

import pytest

from tests.support.questions import notes, quiet, warns

COUNT = "SELECT COUNT(*) FROM films WHERE "


@pytest.fixture(scope="module")
def films(make_shared_project):
    project = make_shared_project()
    titles = ["Bob&#39;s Boat", "Night-Train Home", "Night-Train Home", *(f"Reel {n}" for n in range(1200))]
    studios = ["Northern Lights", "Iceland", "Type A", "Austria"]
    rare = ["Nothern Lights", "Ireland", "Type B", "Australia"]
    lines = [
        f"{n},{title},{6000 + 40 * n},{n % 7 + 1},{n % 3 + 1},{n % 9 + 0.5},{n % 9 * 10 + 8},"
        f"{rare[n] if n < 4 else studios[n % 4]},2020-01-{n % 20 + 10}"
        for n, title in enumerate(titles)
    ]
    project.load("films.csv", "id,title,area,weekday,screen,user_score,critic_score,studio,day\n" + "\n".join(lines))
    return project


def test_the_cause_of_an_empty_result_is_a_warning(films):
    warns(films, COUNT + "title = 'Bob''s Boat'", "near_value", "Bob&#39;s", right=[[1]])
    warns(films, COUNT + "title LIKE '%Night Train%'", "near_value", "Night-Train")
    for test in ("substr(area, 1, 2) IN ('06', '12')", "area LIKE '06%'"):
        warns(films, COUNT + test, "filter_mismatch", "printf('%05d', TRY_INTEGER(area))")
    quiet(films, COUNT + "substr(printf('%05d', TRY_INTEGER(area)), 1, 2) = '06'", [[25]])


def test_an_empty_result_without_a_cause_gets_a_note(films):
    notes(films, COUNT + "title LIKE '%Ghost Train%'", "No value", "Night-Train Home")
    notes(films, "SELECT id FROM films WHERE lower(title) = 'zebra'", "No row has")
    notes(films, COUNT + "id = '7777'", "from 0 to 1202")
    notes(films, COUNT + "day = '2021-01-10'", "No row has")
    quiet(films, COUNT + "title = 'Reel 5' AND id = '1'", [[0]])
    quiet(films, COUNT + "title NOT LIKE '%zebra%'")


def test_numbers_that_are_not_among_the_codes(films):
    for test in ("weekday IN (0, 6)", "TRY_INTEGER(weekday) = 0"):
        warns(films, COUNT + test, "filter_mismatch", "coded 1 to 7")
    notes(films, COUNT + "screen IN (3, 4)", "only 1, 2, 3")
    for test in ("weekday IN (6, 7)", "weekday IN (0, 6, 7)", "screen <> 0", "screen IN (0, 1, 2, 3)"):
        quiet(films, COUNT + test)


def test_columns_on_different_scales(films):
    warns(films, COUNT + "TRY_REAL(user_score) > TRY_REAL(critic_score)", "filter_mismatch", "same side")
    quiet(films, COUNT + "10 * TRY_REAL(user_score) > TRY_REAL(critic_score)")


def test_a_rare_misspelling_among_groups(films):
    sql = "SELECT studio, COUNT(*) FROM films {} GROUP BY 1"
    notes(films, sql.format(""), "'Nothern Lights' (1 row)")
    notes(films, "SELECT COUNT(DISTINCT studio) FROM films", "'Nothern Lights'")
    quiet(films, sql.format("WHERE id <> '0'"))


def test_different_things_that_share_a_name(films):
    notes(films, "WITH t AS (SELECT title FROM films) SELECT COUNT(DISTINCT title) FROM t", "'Night-Train Home'")
    quiet(films, "SELECT title, COUNT(*) FROM films GROUP BY title, id ORDER BY title LIMIT 1")
    quiet(films, "SELECT COUNT(DISTINCT title) FROM films WHERE id <> '1'")
    quiet(films, "SELECT title FROM films GROUP BY 1 HAVING COUNT(*) > 1")
