"""Polling tracked resources, and notifying their subscribers when a value changes."""

import logging
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.tools.offering.definition import Offering, Resource, Tracker
from tabulite_mcp.tools.runtime.calls import Call, Runtime
from tabulite_mcp.transports.requests import Context

_log = logging.getLogger(__name__)
_UNSET = object()


class Tracking:
    def __init__(self, runtime: Runtime, offering: Offering) -> None:
        self._runtime, self._offering = runtime, offering
        self._bus = InMemorySubscriptionBus()
        self._listen = ListenHandler(self._bus)
        self._listened: Counter[str] = Counter()  # For each URI, how many `subscriptions/listen` requests are open.
        # From `resources/subscribe`, which older protocol revisions use. Only on stdio.
        self._subscribed: dict[str, Context] = {}

    def handlers(self, has_one_client: bool) -> dict[str, Any]:
        """The keyword arguments that add subscriptions to the server. None are needed if nothing is tracked.

        `resources/subscribe` is offered only on stdio, since stateless HTTP cannot notify such a client later.
        """
        if not any(resource.tracker for resource in self._offering.resources):
            return {}
        handlers: dict[str, Any] = {"lifespan": self._polling, "on_subscriptions_listen": self._on_listen}
        if has_one_client:
            handlers |= {"on_subscribe_resource": self._subscribe, "on_unsubscribe_resource": self._unsubscribe}
        return handlers

    async def _on_listen(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        uris = Counter(params.notifications.resource_subscriptions or ())
        self._listened += uris
        try:
            return await self._listen(context, params)
        finally:
            self._listened -= uris

    async def _subscribe(self, context: Context, params: types.SubscribeRequestParams) -> types.EmptyResult:
        self._subscribed[params.uri] = context
        return types.EmptyResult()

    async def _unsubscribe(self, context: Context, params: types.UnsubscribeRequestParams) -> types.EmptyResult:
        self._subscribed.pop(params.uri, None)
        return types.EmptyResult()

    @asynccontextmanager
    async def _polling(self, server: object) -> AsyncIterator[None]:
        async with anyio.create_task_group() as tasks:
            for resource in self._offering.resources:
                if resource.tracker:
                    tasks.start_soon(self._watch, resource, resource.tracker)
            yield
            tasks.cancel_scope.cancel()

    async def _watch(self, resource: Resource, tracker: Tracker) -> None:
        last = _UNSET
        while True:
            call = Call(self._runtime)
            try:
                value = await anyio.to_thread.run_sync(tracker.poll, call, abandon_on_cancel=True)
                if last is not _UNSET and value != last:
                    await self._announce(resource)
                last = value
            except Exception as error:
                _log.warning("Tracking %s failed, and will be tried again: %s", resource.name, error)
            finally:
                call.cancelled.set()
            await anyio.sleep(tracker.interval)

    async def _announce(self, resource: Resource) -> None:
        """Send an update for each subscribed URI of this resource. A template may have many."""
        for uri in {*self._listened, *self._subscribed}:
            with suppress(TabuliteError):  # The URI matches no resource.
                if self._offering.resolve(uri)[0] is resource:
                    await self._bus.publish(ResourceUpdated(uri=uri))
                    if context := self._subscribed.get(uri):
                        await context.session.send_resource_updated(uri)
