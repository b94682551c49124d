"""Listing, sampling and profiling the tables of a database server."""

from tabulite_mcp.common.results import Result
from tabulite_mcp.database.servers.base import Server
from tabulite_mcp.database.session import Session
from tabulite_mcp.specs.requests import ListTables, ProfileColumn, ProfileTable, SampleTable
from tabulite_mcp.worker.servers import listings, profiles, samples


def perform(
    session: Session, server: Server, request: ListTables | ProfileTable | ProfileColumn | SampleTable
) -> Result:
    match request:
        case ListTables():
            return listings.list_tables(session, server, request.offset)
        case ProfileTable():
            return profiles.profile_table(session, server, request)
        case ProfileColumn():
            return profiles.profile_column(session, server, request)
        case SampleTable():
            return samples.sample_table(session, server, request)
