-- Names each cluster after its categories and its place, such as "Mexican, Tex-Mex in Mesa".
CREATE TEMP VIEW cluster_names AS
WITH members AS (
    SELECT cluster, city, metro, categories, summaries.stars,
        count(*) OVER (PARTITION BY cluster) AS size, count(*) OVER () AS total
    FROM restaurants JOIN summaries USING (business)
),
-- TF-IDF prefers a specific category, such as "Tex-Mex", to one that many restaurants have.
category_scores AS (
    SELECT cluster, category, count(*) / size AS share,
        ln(total / sum(count(*)) OVER (PARTITION BY category)) AS idf
    FROM (SELECT cluster, size, total, unnest(list_distinct(categories)) AS category FROM members)
    GROUP BY cluster, category, size, total
),
top_categories AS (
    SELECT cluster,
        array_to_string(list(category ORDER BY share * idf DESC, category)[:2], ', ') AS categories
    FROM category_scores
    -- Yelp adds these parent categories to more specific ones.
    WHERE share >= 1 / 3 AND category NOT IN ('Restaurants', 'Food', 'Nightlife')
    GROUP BY cluster
),
-- A name claims a place only if most of the cluster is there. With one metro, all clusters are.
cities AS (
    SELECT cluster, 'in ' || city AS place FROM members
    GROUP BY cluster, city, size HAVING count(*) > size / 2 AND city <> ''
),
regions AS (
    SELECT cluster, 'around ' || metros.name AS place FROM members JOIN metros USING (metro)
    GROUP BY cluster, metro, metros.name, size
    HAVING count(*) > size / 2 AND (SELECT count(*) FROM metros) > 1
),
-- A decimal sum is exact, so the mean does not depend on the order of the rows.
labels AS (
    SELECT cluster, size, stars,
        concat_ws(' ', coalesce(categories, 'Mixed'), coalesce(cities.place, regions.place)) AS label
    FROM (SELECT cluster, size, avg(stars::DECIMAL(5, 4)) AS stars FROM members GROUP BY ALL)
    LEFT JOIN top_categories USING (cluster)
    LEFT JOIN cities USING (cluster)
    LEFT JOIN regions USING (cluster)
),
-- Clusters with the same label are told apart by their mean stars, and then by a number.
with_stars AS (
    SELECT cluster, size,
        label || if(count(*) OVER (PARTITION BY label) > 1, printf(', %.1f stars', stars), '') AS name
    FROM labels
)
SELECT cluster,
    concat_ws(' #', name, nullif(row_number() OVER (PARTITION BY name ORDER BY size DESC, cluster), 1))
        AS cluster_name
FROM with_stars;
