# Asks for content: prompts, answers, tool arguments and results go on agent
# spans. Content and identity are then also on this collector's disk. Goes after pipeline.yaml.
processors:
  codex_redact: {keep: [content, user]}

connectors:
  agent_trace: {capture_content: true}
