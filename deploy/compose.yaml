# recalld in front of LiteLLM. See docs/deployment.md.
name: recalld

services:
  recalld:
    build: ..
    environment:
      RECALLD_UPSTREAM: http://litellm:4000
    ports: ["127.0.0.1:7707:7707"]
    volumes: ["memories:/data"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 15s
    restart: unless-stopped
    depends_on: [litellm]

  litellm:
    image: ghcr.io/berriai/litellm:main-stable
    command: [--model, openai/gpt-4o-mini, --port, "4000"]
    environment:
      OPENAI_API_KEY: ${OPENAI_API_KEY:?set it to the provider's key}
      LITELLM_LOCAL_MODEL_COST_MAP: "True"
    restart: unless-stopped

volumes:
  memories:
