-- Takes apart the ids of a table `notes`, in the default layout: epoch 1288834974657, bits 41,5,5,12.
-- made_at is in UTC. FROM_UNIXTIME would use the session's time zone, and on some servers ends in 2038.
SELECT
  id,
  TIMESTAMP '1970-01-01 00:00:00' + INTERVAL ((id >> 22) + 1288834974657) * 1000 MICROSECOND AS made_at,
  (id >> 17) & 31 AS datacenter,
  (id >> 12) & 31 AS worker,
  id & 4095 AS sequence
FROM notes
ORDER BY id;
