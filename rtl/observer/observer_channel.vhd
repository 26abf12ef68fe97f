-- SPDX-License-Identifier: Apache-2.0
-- Filters one tap's steps into records, three cycles later.
--
-- A code record's value is its origin in halfwords, and its detail is the origin's low three flags.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;

entity observer_channel is
  generic (
    INDEX_BITS   : positive;
    RANGES       : natural;
    WITH_STROBES : boolean := false -- Steps may be KIND_LOST, or of SIZE_SCATTERED.
  );
  port (
    link_clk_i   : in    std_ulogic;
    setting_i    : in    setting_t;
    clk_i        : in    std_ulogic;
    rst_i        : in    std_ulogic;
    enable_i     : in    std_ulogic; -- Low for a whole capture, it saves a simulator the work.
    prefetches_i : in    std_ulogic; -- Only the next jump tells whether a fetched point ran.
    flow_i       : in    std_ulogic;
    cycle_i      : in    cycle_t; -- Three cycles behind the steps.
    valid_i      : in    std_ulogic;
    kind_i       : in    kind_t;
    address_i    : in    word_t;
    detail_i     : in    detail_t;
    value_i      : in    word_t;
    stamp_i      : in    std_ulogic;
    kind_o       : out   kind_t;
    address_o    : out   word_t;
    detail_o     : out   detail_t;
    value_o      : out   word_t;
    cycle_o      : out   cycle_t
  );
end entity observer_channel;

architecture rtl of observer_channel is

  -- The step, one and two cycles old.
  signal kind_1    : kind_t := KIND_NONE;
  signal kind_2    : kind_t := KIND_NONE;
  signal address_1 : word_t;
  signal address_2 : word_t;
  signal detail_1  : detail_t;
  signal detail_2  : detail_t;
  signal value_1   : word_t;
  signal value_2   : word_t;
  signal stamps    : std_ulogic_vector(3 downto 1);

  signal point_flags : flags_t;
  signal range_flags : flags_t;

  signal origin       : std_ulogic_vector(31 downto 1);
  signal origin_flags : std_ulogic_vector(FLAG_DIRECT downto 0);

begin

  finder : entity work.observer_lookup
    generic map (
      INDEX_BITS => INDEX_BITS,
      RANGES     => RANGES
    )
    port map (
      link_clk_i    => link_clk_i,
      setting_i     => setting_i,
      clk_i         => clk_i,
      enable_i      => enable_i,
      valid_i       => valid_i,
      kind_i        => kind_i,
      address_i     => address_i,
      size_i        => detail_i(1 downto 0),
      point_flags_o => point_flags,
      range_flags_o => range_flags
    );

  delay : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if enable_i = '1' then
        kind_1    <= kind_i and valid_i;
        kind_2    <= kind_1;
        address_1 <= address_i;
        address_2 <= address_1;
        address_o <= address_2;
        detail_1  <= detail_i;
        detail_2  <= detail_1;
        value_1   <= value_i;
        value_2   <= value_1;
        stamps    <= stamps(2 downto 1) & stamp_i;
        if stamps(3) = '1' then
          cycle_o <= cycle_i;
        end if;
      end if;

      if rst_i = '1' then
        kind_1 <= KIND_NONE;
        kind_2 <= KIND_NONE;
        stamps <= (others => '1');
      end if;
    end if;
  end process delay;

  decide : process (clk_i) is
    variable flags   : flags_t;
    variable leaving : std_ulogic;
    variable wanted  : std_ulogic;
    variable passed  : std_ulogic; -- A point was fetched since the last jump.
    variable is_from : std_ulogic;
  begin
    if rising_edge(clk_i) then
      if enable_i = '1' then
        flags   := point_flags or range_flags;
        leaving := origin_flags(FLAG_ORIGIN) or origin_flags(FLAG_ORIGIN + 1) or is_from;

        if kind_2 = KIND_STEP or kind_2 = KIND_FETCH then
          wanted := point_flags(FLAG_PASS) or (to_logic(kind_2 = KIND_FETCH) and not prefetches_i);
        elsif kind_2 = KIND_JUMP then
          wanted := flow_i or leaving or passed or point_flags(FLAG_PASS) or
                    (flags(FLAG_TO) and not origin_flags(FLAG_DIRECT));
        elsif is_access(kind_2) then
          wanted := flags(FLAG_WRITE) when kind_2(0) = KIND_WRITE(0) else flags(FLAG_READ);
        else
          wanted := to_logic(kind_2 /= KIND_ORIGIN);
        end if;
        kind_o <= kind_2 when wanted = '1' else KIND_NONE;

        detail_o <= detail_2;
        value_o  <= value_2;
        if WITH_STROBES and wanted = '1' and
           (kind_2 = KIND_LOST or
            (is_access(kind_2) and detail_2(1 downto 0) = SIZE_SCATTERED)) then
          kind_o  <= KIND_LOST;
          value_o <= x"00000001";
        end if;
        if is_code(kind_2) then
          detail_o     <= "000" & origin_flags;
          value_o      <= '0' & origin;
          origin       <= address_2(31 downto 1);
          origin_flags <= point_flags(origin_flags'range);
          is_from      := range_flags(FLAG_ORIGIN);
          if kind_2 = KIND_FETCH then
            passed := passed or point_flags(FLAG_PASS);
          elsif kind_2 /= KIND_ORIGIN then
            passed := point_flags(FLAG_PASS) and prefetches_i;
          end if;
        end if;
      end if;

      if rst_i = '1' then
        kind_o       <= KIND_NONE;
        origin       <= (others => '0');
        origin_flags <= (others => '0');
        is_from      := '0';
        passed       := '0';
      end if;
    end if;
  end process decide;

end architecture rtl;
