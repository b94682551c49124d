"""What a server offers: tools, resources and prompts, with no knowledge of the protocol."""

from tabulite_mcp.tools.builtin import INSTRUCTIONS, NOT_INSTALLED, TOOLS
from tabulite_mcp.tools.offering.definition import Offering
from tabulite_mcp.tools.offering.prompts import PROMPTS
from tabulite_mcp.tools.offering.resources import RESOURCES

_INSTALLED = tuple(tool for name, tool in TOOLS.items() if name not in NOT_INSTALLED)
BUILT_IN = Offering(INSTRUCTIONS, _INSTALLED, RESOURCES, PROMPTS)
