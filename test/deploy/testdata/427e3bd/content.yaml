# Asks for content: prompts, answers, tool arguments and results go on agent
# spans. Content and identity are then also on this collector's disk. Goes after pipeline.yaml.
processors:
  # Agent spans carry Codex's resource, so that still loses its identity.
  transform/private:
    log_statements: &resource
      - delete_matching_keys(resource.attributes, "^(host\\.name|(user|enduser|process)\\..*)$$")
    trace_statements: *resource

connectors:
  agent_trace: {capture_content: true}
