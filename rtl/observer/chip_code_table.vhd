-- SPDX-License-Identifier: Apache-2.0
-- The code probes: a table of two ways, in one of which the host has placed each address. The
-- answer comes a cycle later. host/chip/slots.c is its other half.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;

entity chip_code_table is
  generic (
    MONITORS : positive
  );
  port (
    clk_i     : in    std_ulogic;
    clear_i   : in    std_ulogic; -- Lasts while slot_i passes all of its values.
    slot_i    : in    octet_t;    -- The one to write.
    request_i : in    chip_access_t;
    look_i    : in    std_ulogic;
    place_i   : in    std_ulogic_vector(30 downto 0);
    flags_o   : out   std_ulogic_vector(CHIP_CODE_TAG - 1 downto 0);
    lines_o   : out   std_ulogic_vector(2 * MONITORS - 1 downto 0) -- Each monitor's B, then A.
  );
end entity chip_code_table;

architecture rtl of chip_code_table is

  constant KEY_BITS : positive := CHIP_CODE_TAG + place_i'length - octet_t'length;

  type flag_sets_t is array (0 to 1) of std_ulogic_vector(flags_o'range);

  type line_sets_t is array (0 to 1) of std_ulogic_vector(lines_o'range);

  signal looked    : std_ulogic := '0';
  signal tag       : std_ulogic_vector(place_i'high downto octet_t'length);
  signal data      : word_t;
  signal flag_sets : flag_sets_t;
  signal line_sets : line_sets_t;

  function slot_of (place : std_ulogic_vector(30 downto 0); way : natural) return octet_t is
    variable wide : word_t;
    variable slot : unsigned(octet_t'range);
  begin
    wide := '0' & place;
    slot := x"00";
    for n in 0 to 3 loop
      slot := slot xor rotate_left(unsigned(wide(8 * n + 7 downto 8 * n)),
                                   way * n * CHIP_CODE_TURN mod 8);
    end loop;
    return octet_t(slot);
  end function slot_of;

begin

  data <= request_i.data and not clear_i;

  remember : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      looked <= look_i;
      tag    <= place_i(tag'range);
    end if;
  end process remember;

  each_way : for way in 0 to 1 generate
    signal slot  : octet_t;
    signal store : std_ulogic_vector(2 downto 0);
    signal key   : std_ulogic_vector(KEY_BITS - 1 downto 0);
    signal lines : std_ulogic_vector(lines_o'range);
    signal found : std_ulogic;
  begin
    slot <= slot_of(place_i, way);

    each_column : for n in store'range generate
      store(n) <= clear_i or (request_i.write and
                  addresses(request_i, CHIP_CODE + CHIP_CODE_SLOTS * (4 * way + n), 8));
    end generate each_column;

    keys : entity work.observer_ram
      generic map (
        ADDRESS_BITS => 8,
        DATA_BITS    => KEY_BITS
      )
      port map (
        write_clk_i     => clk_i,
        write_i         => store(0),
        write_address_i => slot_i,
        data_i          => data(key'range),
        read_clk_i      => clk_i,
        read_i          => look_i,
        read_address_i  => slot,
        data_o          => key
      );

    each_side : for side in 0 to 1 generate
      sides : entity work.observer_ram
        generic map (
          ADDRESS_BITS => 8,
          DATA_BITS    => MONITORS
        )
        port map (
          write_clk_i     => clk_i,
          write_i         => store(1 + side),
          write_address_i => slot_i,
          data_i          => data(MONITORS - 1 downto 0),
          read_clk_i      => clk_i,
          read_i          => look_i,
          read_address_i  => slot,
          data_o          => lines(MONITORS * (side + 1) - 1 downto MONITORS * side)
        );

    end generate each_side;

    found          <= looked and to_logic(key(key'high downto CHIP_CODE_TAG) = tag);
    flag_sets(way) <= key(flags_o'range) and found;
    line_sets(way) <= lines and found;
  end generate each_way;

  flags_o <= flag_sets(0) or flag_sets(1);
  lines_o <= line_sets(0) or line_sets(1);

end architecture rtl;
