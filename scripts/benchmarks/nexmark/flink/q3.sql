SELECT p.name, p.city, p.state, a.id
FROM auctions a JOIN people p
  ON a.seller = p.id AND a.ts >= p.ts - INTERVAL '5' SECOND AND a.ts < p.ts + INTERVAL '30' SECOND
WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA')
