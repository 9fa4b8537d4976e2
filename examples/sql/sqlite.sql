-- Takes apart the ids of a table `notes`, in the default layout: epoch 1288834974657, bits 41,5,5,12.
-- The id is cast because D1 would round it on the way out.
SELECT
  CAST(id AS TEXT) AS id,
  strftime('%Y-%m-%dT%H:%M:%fZ', ((id >> 22) + 1288834974657) / 1000.0, 'unixepoch') AS made_at,
  (id >> 17) & 31 AS datacenter,
  (id >> 12) & 31 AS worker,
  id & 4095 AS sequence
FROM notes
ORDER BY notes.id;
