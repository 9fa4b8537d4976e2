import { defineConfig } from "vitest/config";

// Only the pure tests: the others run a bundle, which a mutant does not reach.
export default defineConfig({ test: { include: ["test/id/*.test.js", "test/core/*.test.js"] } });
