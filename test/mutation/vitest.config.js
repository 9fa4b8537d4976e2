import { defineConfig } from "vitest/config";

// Only the pure tests: the others run a bundle, which a mutant does not reach.
export default defineConfig({
  test: {
    include: ["test/{id,core,mint,device}/*.test.{js,ts}", "test/client/fetching.test.js"],
    testTimeout: 60_000,
  },
});
