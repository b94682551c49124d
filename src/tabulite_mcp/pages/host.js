// The page's side of the MCP Apps protocol. It only listens: it calls no tool and sends no data.

const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

function followTheme(context) {
  if (context?.theme) document.documentElement.dataset.theme = context.theme;
}

const NOTIFICATIONS = new Map([
  ["ui/notifications/tool-result", show],
  ["ui/notifications/tool-cancelled", () => say("The call was cancelled.")],
  ["ui/notifications/host-context-changed", followTheme],
]);

addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  if (data.method === undefined) {
    // The reply to ui/initialize, the only request that this page sends.
    followTheme(data.result?.hostContext);
    send({ method: "ui/notifications/initialized", params: {} });
    new ResizeObserver(() => {
      const height = Math.ceil(document.body.getBoundingClientRect().height);
      send({ method: "ui/notifications/size-changed", params: { height } });
    }).observe(document.body);
  } else if (data.id === undefined) {
    NOTIFICATIONS.get(data.method)?.(data.params);
  } else if (["ping", "ui/resource-teardown"].includes(data.method)) {
    send({ id: data.id, result: {} });
  } else {
    send({ id: data.id, error: { code: -32601, message: "Method not found" } });
  }
});

say("Working…");
send({
  id: 1,
  method: "ui/initialize",
  params: { protocolVersion: "2026-01-26", appInfo: { name: "tabulite", version: "1" }, appCapabilities: {} },
});
