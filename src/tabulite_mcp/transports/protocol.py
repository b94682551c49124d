"""An offering as an MCP server.

This builds on the SDK's low-level server, because the high-level one ignores unknown arguments and
rewrites the text of errors.
"""

from dataclasses import dataclass
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document, dumps
from tabulite_mcp.common.version import VERSION
from tabulite_mcp.pages import SPEC_KEY
from tabulite_mcp.tools.adapters.schemas import tool_schemas
from tabulite_mcp.tools.builtin.sources import list_sources
from tabulite_mcp.tools.offering import BUILT_IN
from tabulite_mcp.tools.offering.definition import Offering
from tabulite_mcp.tools.runtime.calls import Call, Picture, Runtime
from tabulite_mcp.transports import apps
from tabulite_mcp.transports.requests import Context, Requests
from tabulite_mcp.transports.tracking import Tracking

PATIENCE = 42.0  # Clients give up at 60 s, and we promise an answer within 45.
_MAX_COMPLETIONS = 100  # The protocol's limit.


def build_server(
    runtime: Runtime, offering: Offering = BUILT_IN, patience: float = PATIENCE, has_one_client: bool = False
) -> Server[Any]:
    handlers = _Handlers(offering, Requests(runtime, patience, is_locked=list_sources not in offering.tools))
    server: Server[Any] = Server(
        "tabulite",
        title="Tabulite",
        version=VERSION,
        instructions=offering.instructions,
        get_tool_input_schema=handlers.input_schema,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
        on_list_prompts=handlers.list_prompts,
        on_get_prompt=handlers.get_prompt,
        on_completion=handlers.complete,
        **Tracking(runtime, offering).handlers(has_one_client),
    )
    server.extensions[apps.EXTENSION] = {}
    return server


@dataclass(frozen=True)
class _Handlers:
    offering: Offering
    requests: Requests

    def input_schema(self, name: str) -> dict[str, Any] | None:
        return next((tool.input_schema for tool in self.offering.tools if tool.name == name), None)

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        schemas = tool_schemas(self.offering.tools, "mcp")
        return types.ListToolsResult(tools=[types.Tool.model_validate(schema) for schema in schemas])

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        pictures: list[Picture] = []

        def run(call: Call) -> Document:
            call.pictures = pictures
            return self.offering.tool(params.name).run(call, params.arguments or {})

        try:
            document = await self.requests.run(context, run)
        except TabuliteError as error:
            text = self.requests.error_text(error)
            return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
        result = types.CallToolResult(content=[types.TextContent(text=dumps(document))])
        for picture in pictures:
            result.content.append(types.ImageContent(data=picture.png, mime_type="image/png"))
            result.meta = {SPEC_KEY: picture.spec}  # For the view. Clients keep it from the model.
        return result

    async def list_resources(self, context: Context, params: object) -> types.ListResourcesResult:
        resources = [
            types.Resource(uri=item.uri, name=item.name, description=item.description, mime_type=item.mime_type)
            for item in self.offering.resources
            if not item.variables
        ]
        return types.ListResourcesResult(resources=resources)

    async def list_templates(self, context: Context, params: object) -> types.ListResourceTemplatesResult:
        templates = [
            types.ResourceTemplate(
                uri_template=item.uri, name=item.name, description=item.description, mime_type=item.mime_type
            )
            for item in self.offering.resources
            if item.variables
        ]
        return types.ListResourceTemplatesResult(resource_templates=templates)

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        def read(call: Call) -> types.TextResourceContents:
            if page := apps.page(call, self.offering, params.uri):
                return page
            resource, values = self.offering.resolve(params.uri)
            text = resource.function(call, **values)
            return types.TextResourceContents(uri=params.uri, mime_type=resource.mime_type, text=text)

        return types.ReadResourceResult(contents=[await self.requests.answer(context, read)])

    async def list_prompts(self, context: Context, params: object) -> types.ListPromptsResult:
        prompts = [
            types.Prompt(
                name=prompt.name,
                description=prompt.description,
                arguments=[
                    types.PromptArgument(name=item.name, description=item.description, required=item.required)
                    for item in prompt.arguments
                ],
            )
            for prompt in self.offering.prompts
        ]
        return types.ListPromptsResult(prompts=prompts)

    async def get_prompt(self, context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        def render(call: Call) -> types.GetPromptResult:
            prompt = self.offering.prompt(params.name)
            content = types.TextContent(text=prompt.render(call, params.arguments or {}))
            message = types.PromptMessage(role="user", content=content)
            return types.GetPromptResult(description=prompt.description, messages=[message])

        return await self.requests.answer(context, render)

    async def complete(self, context: Context, params: types.CompleteRequestParams) -> types.CompleteResult:
        def find(call: Call) -> list[str]:
            if isinstance(params.ref, types.PromptReference):
                completers = self.offering.prompt(params.ref.name).completers
            else:
                completers = dict(self.offering.template(params.ref.uri).completers)
            completer = completers.get(params.argument.name)
            return completer(call, params.argument.value) if completer else []

        matches = await self.requests.answer(context, find)
        completion = types.Completion(
            values=matches[:_MAX_COMPLETIONS], total=len(matches), has_more=len(matches) > _MAX_COMPLETIONS
        )
        return types.CompleteResult(completion=completion)


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
