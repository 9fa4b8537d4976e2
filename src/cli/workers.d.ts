// The one type of Workers that settings/ names. The rest would clash with Node's.
type DurableObjectLocationHint = import("@cloudflare/workers-types").DurableObjectLocationHint;
