# Which need does a Weibo post about the Nanjing metro voice?
# Without an API key, try: harness run exp.yaml --provider builtin
name: demand
prompt: prompts/demand_v3.j2
dataset: datasets/metro.csv
labels: [基础层, 保障层, 舒适层, 尊重层, 共鸣层, 其他]
aliases: {自我实现层: 共鸣层}
model:
  provider: deepseek  # reads DEEPSEEK_API_KEY from the environment or .env
  name: deepseek-flash
  prices:  # per million tokens, at peak hours, as of January 2027
    deepseek-flash: {input: 2, cached_input: 0.04, output: 8, currency: CNY}
