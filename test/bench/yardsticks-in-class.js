// The same yardsticks as the default export of a Worker that offers RPC, which must be a class.
import { WorkerEntrypoint } from "cloudflare:workers";
import app from "./yardsticks.js";

export default class extends WorkerEntrypoint {
  fetch(request) {
    return app.fetch(request, this.env, this.ctx);
  }
}
