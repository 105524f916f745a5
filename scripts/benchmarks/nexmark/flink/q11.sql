-- Flink merges sessions that only touch, so the gap is a millisecond short of ten seconds.
SELECT bidder, COUNT(*) AS n, window_start, window_end + INTERVAL '0.001' SECOND AS ended
FROM TABLE(SESSION(TABLE bids PARTITION BY bidder, DESCRIPTOR(ts), INTERVAL '9.999' SECOND))
GROUP BY bidder, window_start, window_end
