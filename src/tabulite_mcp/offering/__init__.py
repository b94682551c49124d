"""What a server offers: tools, resources and prompts, with no knowledge of the protocol."""

from tabulite_mcp.offering.definition import Offering
from tabulite_mcp.offering.prompts import PROMPTS
from tabulite_mcp.offering.resources import RESOURCES
from tabulite_mcp.tools import INSTRUCTIONS, NOT_INSTALLED, TOOLS

_INSTALLED = tuple(tool for name, tool in TOOLS.items() if name not in NOT_INSTALLED)
BUILT_IN = Offering(INSTRUCTIONS, _INSTALLED, RESOURCES, PROMPTS)
