-- A window's top-N has only ROW_NUMBER, which would lose ties.
WITH counts AS (
  SELECT window_start, window_end, window_time, auction, COUNT(*) AS n
  FROM TABLE(HOP(TABLE bids, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
  GROUP BY window_start, window_end, window_time, auction)
SELECT c.window_start, c.auction, c.n
FROM counts c JOIN (SELECT window_start, window_end, MAX(n) AS most FROM counts GROUP BY window_start, window_end) m
  ON c.window_start = m.window_start AND c.window_end = m.window_end AND c.n = m.most
