-- Takes apart the ids of a table `notes`, in the default layout: epoch 1288834974657, bits 41,5,5,12.
SELECT
  id,
  timestamptz 'epoch' + ((id >> 22) + 1288834974657) * interval '1 millisecond' AS made_at,
  (id >> 17) & 31 AS datacenter,
  (id >> 12) & 31 AS worker,
  id & 4095 AS sequence
FROM notes
ORDER BY id;
