corpus:
  kind: calls
  source: $CALLS

turns:
  min_words: 2  # task-oriented calls turn on short answers, which the paper's 5 would drop
  agent_roles: [agent, assistant, system, bot, operator, advisor, adviser, representative]
