"""Where the table starts, and whether its first row is a header."""

import pytest

from tests.support.reading import BODY, HEADER, read

PREAMBLES = {
    "title": "Sales report\n",
    "padded title": "Sales report,,\n,,\n",
    "centred title": ",Sales report,\n",
    "title with a comma": "Sales report, January 2025\n\n",
    "title as wide as the table": "Sales by rep, region, and day\n",
    "title with quotes": '"Q1" sales\n',
    "title of two lines": '"Sales\nreport",,\n',
    "details": "Account,12345\nCurrency,EUR\n",
    "details with a date": "Exported by,Ann\nRun,2025-01-01\n",
    "many details": "".join(f"Key {n},{n}\n" for n in range(12)) + "\n",
    "group names": "Who,When and what,\n",
    "comments": '# the "raw, data\n# x,"y\n#more\n',
    "hundreds of comments": "# a line, with a comma\n" * 500,
}


@pytest.mark.parametrize("case", PREAMBLES)
def test_rows_above_the_header_are_set_aside_and_reported(case):
    result = read(PREAMBLES[case] + HEADER + BODY)
    assert (result.names, len(result.rows), result.codes) == (["rep", "day", "amount"], 5, {"title_rows"})
    assert f"starts at line {PREAMBLES[case].count(chr(10)) + 1}." in result.text


@pytest.mark.parametrize(
    "content",
    [
        "Staff\nwho,town\nAnn,Oslo\nBob,Rome\n",
        "Staff list,\n,\nwho,town\nAnn,Oslo\nBob,Rome\n",
        "Made by:,Cy\nOn:,2025-01-01\n\nwho,town\nAnn,Oslo\nBob,Rome\n",
        "Staff, by town, 2025\n\nwho\ttown\nAnn\tOslo\nBob\tRome\n",
        "Umsatz, Januar\nwho;town\nAnn;1,5\nBob;2,5\n",
        "Station,Oslo\nHeight,94\nUnit,mm\n\nwho,town\n2025-01-01,1\n2025-01-02,2\n2025-01-03,5\n",
        "who,town\n---,----\nAnn,Oslo\nBob,Rome\n",
    ],
)
def test_titles_above_narrow_tables_and_tables_of_text(content):
    result = read(content)
    assert (result.names, result.codes) == (["who", "town"], {"title_rows"})
    assert result.rows[0][0] in ("Ann", "2025-01-01")


HEADERS = [
    "first,last\nAnn,Lee\n",
    "task,owner,due\nBuy milk,,\nCall home,,\nPay rent,Ann,soon\n",
    "who,town\nAnn,Oslo\n\nBob,Rome\nCy,Bonn\n",
    "place,2019,2020,2021\nA,1990,2001,3\nB,1985,2010,6\n",
    "place,1990,2000\nA,1500,2100\nB,44,55\n",
    "place,2024\nA,350\nB,4100\n",
    "country,2020\nA,350\nB,4100\n",
    "region,0,5,10\nNorth,12,13,15\nSouth,30,40,20\n",
    "0,1,2\n0.5,0.25,0.7\n0.1,0.35,0.1\n",
    "place,1/22/20,1/23/20\nA,0,1\nB,4,2\n",
    "#,who\n1,Ann\n2,Bob\n",
    "# of items,who\n1,Ann\n2,Bob\n",
    "No,yes\n1,5\n2,7\n",
    "Guest,Vegan\nAnn,Vegan\nBob,\nCy,Vegan\n",
    "word\nname\nplace\nthing\n",
    "name,meaning\nid,The key\nname,What it is called\nage,In years\n",
    "What did you like about the course?\n" + "".join(f"It had {n} good parts.\n" for n in ("two", "no", "six")),
    "Q1,Q2\nA1,B2\nA2,B1\nA1,B3\n",
]


@pytest.mark.parametrize("content", HEADERS)
def test_a_first_row_of_names_is_the_header(content):
    result = read(content)
    assert (result.names, result.codes) == (content.partition("\n")[0].split(","), set())
    assert result.receipt["set_aside"] == 0


HEADERLESS = [
    BODY,
    "Ann,2025-01-01,10.5\n",
    "1\n2\n5\n",
    "2015,2075\n2017,3059\n1997,707\n1998,41\n",
    "Ann,1984\nBob,1990\n",
    "Ann,2000\nBob,350\nCy,4100\n",
    "Ann,10,20,30\nBob,15,22,8\n",
    "?,3.5,a\n4.9,3.0,b\n7.0,3.2,c\n",
    "1,pending,2025-01-01\n2,5,2025-01-02\n3,7,2025-01-03\n",
    "SKU-001,Shirt\nSKU-002,Hat\nSKU-003,Cap\nSKU-004,Sock\n",
    "AF,Afghanistan\nAL,Albania\nDZ,Algeria\nAD,Andorra\nAO,Angola\nAR,Argentina\n",
    "ham,Go on\nspam,Free\nham,Ok\nham,Soon\n",
    "Ann,Oslo\nBob,Rome\nCy,Oslo\n",
    "".join(f"{'abcdefghijklmno'[n % 15] * (n // 15 + 1)},{'x' * (n % 150 + 1)}\n" for n in range(160)),
    "Ann,The soup was cold.\nBob,We will come again!\nCy,Far too loud for us.\nDi,A fine place for lunch.\n",
    "North,2024\nSouth,350\nNorth,4100\n",
    "A-1,2024\nA-2,350\nA-3,4100\nA-4,12\n",
    "Ann,2024\nBob,1750\nCy,2310\nDi,2290\n",
    "2024\n350\n4100\n",
]


@pytest.mark.parametrize("content", HEADERLESS)
def test_a_first_row_like_the_data_is_kept(content):
    result = read(content)
    assert (result.names[0], result.codes) == ("column_1", {"no_header"})
    assert result.rows == [line.split(",") for line in content.splitlines()]


def test_a_data_frame_without_names_has_a_header_of_positions():
    assert read(",0,1\n0,5,6\n1,7,8\n").names == ["column_1", "0", "1"]


def test_a_row_of_units_is_kept_with_a_caution():
    result = read("Run 5\ntime,temp,speed\ns,°C,m/s\n1,2.5,3\n2,3.5,4\n4,1,1\n")
    assert (result.names[0], result.rows[0][0], result.codes) == ("time", "s", {"title_rows", "title_rows!"})


def test_a_row_of_dashes_for_units_is_kept_with_a_caution():
    assert read(HEADER + ",,-\n" + BODY).codes == {"title_rows!"}


def test_a_key_named_like_a_column_does_not_start_the_table():
    assert read("param,val\nname,run\nrate,0.1\nepochs,5\nbatch,32\n").names == ["param", "val"]


def test_the_header_of_a_joined_file_is_set_aside():
    result = read(HEADER + BODY + "\ufeff" + HEADER + BODY)
    assert (len(result.rows), result.receipt["set_aside"], result.codes) == (10, 1, {"title_rows"})


@pytest.mark.parametrize("title", ["South\n", "\nSouth,,\n"])
def test_a_title_above_a_repeated_header_is_kept_with_a_warning(project, title):
    project.load("blocks.csv", "North\n" + HEADER + BODY + title + HEADER + BODY)
    warnings = project.api.query_sql("SELECT count(*) FROM blocks")["warnings"]
    (advice,) = [warning["message"] for warning in warnings if "'South' may be the title" in warning["message"]]
    condition = advice.partition("WHERE")[2].partition(",")[0]
    assert project.rows(f"SELECT count(*) FROM blocks WHERE {condition}") == [[10]]


def test_options_override_what_is_detected():
    assert read("Report\n" + HEADER + BODY, skip_rows=0).names[0] == "Report"
    skipped = read("x\n\n" + HEADER + BODY, skip_rows=2, header=False)
    assert (skipped.rows[0][0], skipped.codes) == ("rep", set())
    assert read("1,2\n3,4\n", header=True).names == ["1", "2"]
