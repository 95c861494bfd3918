# docker compose up. The first start prints the login. See docs/deployment.md.
services:
  hiclaw:
    build: .
    image: localhost/hiclaw-server
    restart: unless-stopped
    stop_grace_period: 45s # for running steps to finish
    ports:
      - "127.0.0.1:${HICLAW_PORT_GATEWAY:-18080}:${HICLAW_PORT_GATEWAY:-18080}"
    volumes:
      - data:/data
    # Each is passed on from your shell or from .env, if it is set there.
    environment:
      - HICLAW_PORT_GATEWAY
      - HICLAW_PUBLIC_URL
      - HICLAW_ADMIN_PASSWORD
      - HICLAW_TIMEZONE
      - HICLAW_LLM_PROVIDER
      - HICLAW_OPENAI_BASE_URL
      - HICLAW_LLM_API_KEY
      - HICLAW_DEFAULT_MODEL
    # bubblewrap makes user namespaces and mounts /proc, which an engine's defaults forbid.
    # The server is an ordinary user with no capability, and never sees the engine's socket.
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    healthcheck:
      test: curl --silent --fail --noproxy '*' http://127.0.0.1:${HICLAW_PORT_GATEWAY:-18080}/readyz
      interval: 30s
      start_period: 60s

volumes:
  data:
