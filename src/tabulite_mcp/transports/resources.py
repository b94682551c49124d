"""The handlers of MCP's requests for resources, prompts and completions."""

from dataclasses import dataclass

from mcp import types

from tabulite_mcp.tools.offering.definition import Offering
from tabulite_mcp.tools.runtime.calls import Call
from tabulite_mcp.transports import apps
from tabulite_mcp.transports.requests import Context, Requests

_MAX_COMPLETIONS = 100  # The protocol's limit.


@dataclass(frozen=True)
class ResourcesAndPrompts:
    offering: Offering
    requests: Requests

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
