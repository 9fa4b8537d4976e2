import { sign } from "hono/jwt";
import type { Lease } from "../core/lease.ts";

/** The lease with its `proof`: a JSON Web Token whose claims are its other fields. Unchanged with no secret. */
export async function signed<L extends Lease>(lease: L, secret: string | undefined): Promise<L> {
  if (secret === undefined) return lease;
  // Given as text, a secret that holds the word PRIVATE would be taken for a PEM file.
  const bytes = new TextEncoder().encode(secret);
  const key = await crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return { ...lease, proof: await sign({ ...(lease as Lease) }, key, "HS256") };
}
