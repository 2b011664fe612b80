"""One mini-swe-agent in the current folder: `python mini_swe.py URL TASK`."""

import sys

import yaml
from minisweagent.agents.default import DefaultAgent
from minisweagent.config import builtin_config_dir
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models.litellm_model import LitellmModel

url, task = sys.argv[1:]
shipped = yaml.safe_load((builtin_config_dir / "mini.yaml").read_text())
# The shipped observation template is left out: it escapes output as JSON and cuts it at 10,000 characters.
model = LitellmModel(
    model_name="openai/daily-model",
    model_kwargs={"api_base": url, "api_key": "none"},
    cost_tracking="ignore_errors",
)
agent = DefaultAgent(model, LocalEnvironment(**shipped["environment"]), **shipped["agent"])
sys.exit(agent.run(task)["exit_status"] != "Submitted")
