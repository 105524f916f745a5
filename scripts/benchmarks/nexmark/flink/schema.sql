CREATE TABLE events (
  kind STRING, millis BIGINT, id BIGINT,
  name STRING, email STRING, card STRING, city STRING, state STRING,
  item STRING, description STRING, `initial` BIGINT, reserve BIGINT, expires BIGINT, seller BIGINT, category BIGINT,
  auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING,
  extra STRING,
  ts AS TO_TIMESTAMP_LTZ(millis, 3),
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '$events');

CREATE VIEW people AS SELECT id, name, city, state, ts FROM events WHERE kind = 'person';
CREATE VIEW auctions AS SELECT id, seller, category, ts FROM events WHERE kind = 'auction';
CREATE VIEW bids AS SELECT auction, bidder, price, ts, extra FROM events WHERE kind = 'bid';

CREATE TABLE answer WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '$answer') AS
$query
