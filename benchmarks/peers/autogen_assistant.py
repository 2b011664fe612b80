"""One AutoGen AssistantAgent with a shell, in the current folder: `python autogen_assistant.py URL TASK`."""

import asyncio
import subprocess
import sys

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient


def bash(command: str) -> str:
    """Run a bash command."""
    done = subprocess.run(
        ["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return f"exit {done.returncode}\n{done.stdout}"


url, task = sys.argv[1:]
abilities = dict.fromkeys(("vision", "json_output", "structured_output"), False)
client = OpenAIChatCompletionClient(
    model="daily-model",
    base_url=url,
    api_key="none",
    model_info=abilities | {"function_calling": True, "family": "unknown"},
)
asyncio.run(AssistantAgent("coder", client, tools=[bash], max_tool_iterations=100).run(task=task))
