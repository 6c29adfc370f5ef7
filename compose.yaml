# With no AFHTTP_TOKEN_SECRET the host makes a token, which this prints:
#   docker compose exec host cat /home/afhttp/.afhttp/host-0.0.0.0-9222.token
services:
  host:
    build: {context: ., dockerfile: afhttp/cli/commands/Dockerfile}
    ports: ["127.0.0.1:9222:9222"]
    environment: [AFHTTP_TOKEN_SECRET]
    volumes: ["data:/data"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges"]
    shm_size: 1g
    restart: unless-stopped
volumes:
  data:
