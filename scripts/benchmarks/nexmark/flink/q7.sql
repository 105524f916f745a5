-- A window's top-N has only ROW_NUMBER, which would lose ties.
WITH windowed AS (SELECT * FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND)))
SELECT b.auction, b.price, b.bidder, CAST(b.ts AS TIMESTAMP(3)) AS placed, b.extra
FROM windowed b
JOIN (SELECT window_start, window_end, MAX(price) AS highest FROM windowed GROUP BY window_start, window_end) h
  ON b.window_start = h.window_start AND b.window_end = h.window_end AND b.price = h.highest
