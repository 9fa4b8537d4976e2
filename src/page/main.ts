import { Connection } from "./connection.ts";
import { mountDecoder } from "./decoder.ts";
import { find } from "./dom.ts";
import { learnLayout } from "./health.ts";
import { mountKey } from "./key.ts";
import { SERVICE } from "./makers.ts";
import { mountRange } from "./range.ts";
import { mountStatus } from "./status.ts";
import { mountWays } from "./ways.ts";

const connection = new Connection();
const decoder = mountDecoder();
const updateRange = mountRange();
const key = mountKey(connection, mountStatus(connection));

// The range follows "Made by", which the decoder's card holds.
find("#decoder").addEventListener("input", updateRange);
mountWays(connection, {
  onKeyNeeded: key.ask,
  onId(id) {
    decoder.show(id);
    updateRange();
  },
});

SERVICE.layout = await learnLayout(connection);
decoder.update();
updateRange();
await key.check();
