-- SPDX-License-Identifier: Apache-2.0
-- Fetches words and cuts them into instructions.
--
-- With prefetch on, it asks for a word whenever fewer than four bytes would be left, so how far
-- it has run ahead depends on the pc alone and never on what ran before.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;
  use work.compressed_pkg.all;

entity core_fetch is
  port (
    clk_i          : in    std_ulogic;
    rst_i          : in    std_ulogic;
    boot_address_i : in    word_t;
    prefetch_i     : in    boolean;
    -- Nothing changes in a cycle without it.
    advance_i : in    boolean;

    -- The execute stage is empty; it is empty or ending; it leaves the address phase free.
    empty_i    : in    boolean;
    accepts_i  : in    boolean;
    bus_free_i : in    boolean;
    redirect_i : in    boolean;
    target_i   : in    word_t;

    request_o : out   boolean;
    address_o : out   word_t;
    rdata_i   : in    word_t;
    error_i   : in    boolean;

    -- The next instruction, expanded, and whether fetching its first or second half failed.
    issue_o        : out   boolean;
    insn_o         : out   word_t;
    compressed_o   : out   boolean;
    first_fault_o  : out   boolean;
    second_fault_o : out   boolean
  );
end entity core_fetch;

architecture rtl of core_fetch is

  -- The halfwords in hand are the last `halves` of: leftover, word's low half, word's high half.
  signal halves         : unsigned(1 downto 0);
  signal leftover       : half_t;
  signal leftover_fault : boolean;
  signal word           : word_t;
  signal word_fault     : boolean;

  -- word comes straight from the bus in its data phase, and from here afterwards.
  signal arriving   : boolean;
  signal kept       : word_t;
  signal kept_fault : boolean;

  signal address     : word_t;
  signal window      : word_t;
  signal expanded    : word_t;
  signal compressed  : boolean;
  signal issue       : boolean;
  signal halves_left : unsigned(1 downto 0);
  signal request     : boolean;

begin

  word       <= rdata_i when arriving else kept;
  word_fault <= error_i when arriving else kept_fault;

  window <= word when halves(0) = '0' else
            word(15 downto 0) & leftover when halves(1) = '1' else
            x"0000" & word(31 downto 16);

  expanded   <= expand_compressed(window(15 downto 0));
  compressed <= window(1 downto 0) /= "11";
  issue      <= accepts_i and (halves(1) = '1' or (halves(0) = '1' and compressed));

  halves_left <= halves when not issue else
                 halves - 1 when compressed else
                 halves - 2;

  request <= bus_free_i and halves_left(1) = '0' and (prefetch_i or (empty_i and not issue));

  regs : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if (advance_i) then
        arriving   <= request;
        kept       <= word;
        kept_fault <= word_fault;
        if (redirect_i) then
          halves  <= "00";
          address <= target_i;
        elsif (request) then
          halves  <= (not address(1)) & (address(1) or halves_left(0));
          address <= (address or x"00000003") + 1;
        else
          halves <= halves_left;
        end if;
        if (request) then
          leftover       <= word(31 downto 16);
          leftover_fault <= word_fault;
        end if;
      end if;
      if (rst_i = '1') then
        arriving <= false;
        kept     <= ZERO;
        halves   <= "00";
        address  <= boot_address_i;
      end if;
    end if;
  end process regs;

  request_o      <= request;
  address_o      <= address;
  issue_o        <= issue;
  insn_o         <= expanded when compressed else window;
  compressed_o   <= compressed;
  first_fault_o  <= leftover_fault when halves = 3 else word_fault;
  second_fault_o <= word_fault and not compressed;

end architecture rtl;
