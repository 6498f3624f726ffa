# Your own prices, for spans and metrics. docs/reference/cost.md has the format of the file that PRICES_FILE names.
connectors:
  agent_trace:
    prices: ${file:${env:PRICES_FILE}}
