-- Definitions that queries share. `define_macros` fills in the number of stars.
CREATE MACRO is_liked(stars) AS stars >= {liked_stars};

-- "The Rosé & Vine - Downtown" and "Rose and Vine #2" are branches of one chain.
CREATE MACRO chain_name(name) AS nullif(regexp_replace(
    regexp_replace(replace(lower(strip_accents(name)), '&', 'and'), '^the | [-–(#@][ \pL\pN].*', '', 'g'),
    '[^\pL\pN]', '', 'g'), '');
