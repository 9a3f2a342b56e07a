-- How this server keeps the arrays of values; runs after every migration and restore.
-- lz4 shrinks counters that repeat and gives up on noisy times at once. Without it, trying to
-- compress makes loading three times slower.
DO $$
BEGIN
    EXECUTE 'ALTER TABLE perfdb_store.blocks ALTER exclusive SET COMPRESSION lz4,
        ALTER inclusive SET COMPRESSION lz4, ALTER counts SET COMPRESSION lz4';
    ALTER TABLE perfdb_store.blocks ALTER exclusive SET STORAGE EXTENDED,
        ALTER inclusive SET STORAGE EXTENDED, ALTER counts SET STORAGE EXTENDED;
EXCEPTION WHEN syntax_error OR feature_not_supported THEN
    ALTER TABLE perfdb_store.blocks ALTER exclusive SET STORAGE EXTERNAL,
        ALTER inclusive SET STORAGE EXTERNAL, ALTER counts SET STORAGE EXTERNAL;
END $$;
