# Asks for content: prompts, answers, tool arguments and results go on agent
# spans. Content and identity are then also on this collector's disk.
processors:
  codex_redact: {keep: [content, user, project]}

connectors:
  agent_trace: {capture_content: true}
