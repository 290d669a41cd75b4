FROM belljar-monorepo:1
COPY packages /workspace/packages
CMD ["node", "/workspace/packages/api/src/server.js"]
